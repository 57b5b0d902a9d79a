(** * What a term mentions
    Not trusted. A proof of a postcondition adds inputs and allocations of its own to a launch,
    which changes no term that stays below them. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Postcondition Substitution.
Import ListNotations.
Local Open Scope Z_scope.

(** The first input and the first allocation that are free. *)
Record frontier : Set := Frontier { free_input : positive; free_allocation : Z }.

(** Allocations below [least] are out of bounds too. *)
Fixpoint stays (least : option Z) (f : frontier) (t : term) : bool :=
  match t with
  | Input i => (i <? free_input f)%positive
  | Apply op a b c =>
      match op with
      | OpInitial n _ => (n <? free_allocation f) && match least with Some low => low <=? n | None => true end
      | _ => true
      end && stays least f a && stays least f b && stays least f c
  | _ => true
  end.

Fixpoint clause_stays (f : frontier) (cl : clause) : bool :=
  match cl with
  | Holds t => stays (Some 0) f t
  | ForAll _ low limit body => stays (Some 0) f low && stays (Some 0) f limit && clause_stays f body
  end.

Definition alike (least : option Z) (f : frontier) (L M : launch) : Prop :=
  (forall i, (i < free_input f)%positive -> input M i = input L i) /\
  (forall a, a < free_allocation f -> match least with Some low => low <= a | None => True end ->
    contents M a = contents L a).

Definition further (f g : frontier) : Prop :=
  (free_input f <= free_input g)%positive /\ free_allocation f <= free_allocation g.

Lemma alike_refl (least : option Z) (f : frontier) (L : launch) : alike least f L L.
Proof. now split. Qed.

Lemma alike_trans {least : option Z} {f g : frontier} {L M N : launch} :
  alike least f L M -> further f g -> alike None g M N -> alike least f L N.
Proof.
  intros [inputs buffers] [more_inputs more_buffers] [later_inputs later_buffers]. split.
  - intros i old. rewrite later_inputs by lia. auto.
  - intros a old above. rewrite later_buffers by (easy || lia). auto.
Qed.

Lemma eval_alike {least : option Z} {f : frontier} {L M : launch} {t : term} :
  alike least f L M -> stays least f t = true -> forall vars, eval M vars t = eval L vars t.
Proof.
  intros [inputs buffers] inside vars.
  induction t as [n|x|i|op a IHa b IHb c IHc]; cbn [stays eval] in *; try reflexivity.
  - now apply inputs, Pos.ltb_lt.
  - rewrite !andb_true_iff in inside. destruct inside as [[[known in_a] in_b] in_c].
    rewrite IHa, IHb, IHc by assumption.
    destruct op; try reflexivity. apply andb_prop in known as [old%Z.ltb_lt above]. cbn [compute].
    rewrite buffers; [easy..|].
    destruct least; [now apply Z.leb_le|exact I].
Qed.

Lemma satisfies_alike {f : frontier} {L M : launch} (cl : clause) :
  alike (Some 0) f L M -> clause_stays f cl = true -> forall vars, satisfies L vars cl -> satisfies M vars cl.
Proof.
  intros same. induction cl as [t|x low limit body IH]; cbn [clause_stays satisfies]; intros inside vars.
  - unfold holds. now rewrite (eval_alike same inside).
  - rewrite !andb_true_iff in inside. destruct inside as [[in_low in_limit] in_body].
    rewrite (eval_alike same in_low), (eval_alike same in_limit). auto.
Qed.

Definition with_input (L : launch) (i : positive) (n : Z) : launch := Launch (assign (input L) i n) (contents L).

Lemma with_input_alike (f : frontier) (L : launch) (n : Z) : alike None f L (with_input L (free_input f) n).
Proof. split; [|easy]. intros i old. cbn. unfold assign. destruct (Pos.eqb_spec i (free_input f)); [lia|easy]. Qed.

(** [t] with these terms for its variables. *)
Definition at_terms (vars : positive -> term) : term -> term := substitute vars Input.

Lemma eval_at_terms (L : launch) (env values : valuation) (vars : positive -> term) (t : term) :
  (forall x, eval L env (vars x) = values x) -> eval L env (at_terms vars t) = eval L values t.
Proof. intros same. unfold at_terms. rewrite eval_substitute by reflexivity. now apply eval_pointwise. Qed.
