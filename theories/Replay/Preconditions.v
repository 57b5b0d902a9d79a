(** * A concrete launch meets a contract
    Not trusted. A quantifier's range is halved until interval arithmetic settles each part, or the
    part is a single case. So a huge range costs little more than the patches that lie in it. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Launch Tables SparseLaunch Range.
Import ListNotations.
Local Open Scope Z_scope.

Section Check.
Variables (s : sparse_launch) (L : launch).

Definition ranging (ranges : positive -> option range) (x : positive) (low limit : Z) : positive -> option range :=
  fun y => if Pos.eqb y x then between low (limit - 1) 1 else ranges y.

Fixpoint surely (ranges : positive -> option range) (c : clause) : bool :=
  match c with
  | Holds condition => match truth (estimate s L ranges condition) with Some holds => holds | None => false end
  | ForAll x low limit body =>
      match estimate s L ranges low, estimate s L ranges limit with
      | Some from, Some to => (most to <=? least from) ||| surely (ranging ranges x (least from) (most to)) body
      | _, _ => false
      end
  end.

(** Each of these takes a budget of cases, and returns what is left of it if it succeeds. *)
Fixpoint bisect (single : Z -> N -> option N) (whole : Z -> Z -> bool) (depth : nat) (low limit : Z) (budget : N) :
    option N :=
  if limit <=? low then Some budget else
  match depth, budget with
  | O, _ | _, N0 => None
  | S deeper, _ =>
      if limit =? low + 1 then single low (N.pred budget) else if whole low limit then Some (N.pred budget) else
      let middle := Z.div2 (low + limit) in
      match bisect single whole deeper low middle (N.pred budget) with
      | Some rest => bisect single whole deeper middle limit rest
      | None => None
      end
  end.

Fixpoint check_clause (vars : valuation) (c : clause) (budget : N) : option N :=
  match c with
  | Holds condition => if truthy (eval L vars condition) then Some budget else None
  | ForAll x low limit body =>
      bisect (fun n => check_clause (assign vars x n) body)
             (fun from to => surely (ranging (fun y => exactly (vars y)) x from to) body)
             200 (eval L vars low) (eval L vars limit) budget
  end.

Definition most_cases : N := 200000.

Definition meets (c : contract) : bool :=
  forallb (fun one =>
            match check_clause (fun _ => 0) one most_cases with Some _ => true | None => false end) (clauses c).
End Check.

Definition check_launch (c : contract) (s : sparse_launch) : bool := meets s (launch_of s) c.

(** ** Soundness *)

Lemma bisect_sound (single : Z -> N -> option N) (whole : Z -> Z -> bool) (P : Z -> Prop) :
  (forall n budget rest, single n budget = Some rest -> P n) ->
  (forall low limit n, whole low limit = true -> low <= n < limit -> P n) ->
  forall depth low limit budget rest n, bisect single whole depth low limit budget = Some rest -> low <= n < limit ->
    P n.
Proof.
  intros single_sound whole_sound. induction depth as [|depth IH]; intros low limit budget rest n; cbn [bisect];
    destruct (Z.leb_spec limit low); try lia; [easy|]. destruct budget; [easy|].
  destruct (Z.eqb_spec limit (low + 1)); [intros checked within; replace n with low by lia; eauto|].
  destruct whole eqn:settled; [eauto|]. destruct bisect eqn:first; [|easy]. intros second within.
  destruct (Z.lt_ge_cases n (Z.div2 (low + limit))); [apply (IH _ _ _ _ _ first)|apply (IH _ _ _ _ _ second)]; lia.
Qed.

Section Soundness.
Variable s : sparse_launch.
Local Notation L := (launch_of s).

Lemma inside_ranging (vars : valuation) (ranges : positive -> option range) (x : positive) (low limit n : Z) :
  (forall y, lies_in (vars y) (ranges y)) -> low <= n < limit ->
  forall y, lies_in (assign vars x n y) (ranging ranges x low limit y).
Proof. intros within limits y. unfold assign, ranging. destruct Pos.eqb; [apply interval_sound; lia|apply within]. Qed.

Lemma surely_sound (c : clause) (vars : valuation) (ranges : positive -> option range) :
  (forall x, lies_in (vars x) (ranges x)) -> surely s L ranges c = true -> satisfies L vars c.
Proof.
  revert vars ranges. induction c as [condition|x low limit body IH]; intros vars ranges within; cbn [surely satisfies].
  - pose proof (truth_sound (estimate_sound s _ _ condition within)) as known. destruct truth; [|easy].
    intros -> is_zero. now rewrite is_zero in known.
  - pose proof (estimate_sound s _ _ low within) as from. pose proof (estimate_sound s _ _ limit within) as to.
    destruct (estimate _ _ _ low) as [[]|], (estimate _ _ _ limit) as [[]|]; try easy.
    destruct from as [from _], to as [to _]. cbn [Range.least Range.most].
    intros [empty%Z.leb_le|checked]%either_true n limits; [lia|]. revert checked. apply IH, inside_ranging; [easy|lia].
Qed.

Lemma check_clause_sound (c : clause) (vars : valuation) (budget rest : N) :
  check_clause s L vars c budget = Some rest -> satisfies L vars c.
Proof.
  revert vars budget rest.
  induction c as [condition|x low limit body IH]; intros vars budget rest; cbn [check_clause satisfies].
  - unfold holds. now destruct eval.
  - intros checked n. revert checked.
    apply bisect_sound with (P := fun n => satisfies L (assign vars x n) body); [eauto|].
    intros from to m settled limits. revert settled. apply surely_sound, inside_ranging; auto using exactly_sound.
Qed.
End Soundness.

Theorem check_launch_allowed (c : contract) (s : sparse_launch) : check_launch c s = true -> allowed c (launch_of s).
Proof.
  unfold check_launch, meets, allowed. rewrite forallb_forall, Forall_forall. intros checked one listed%checked.
  destruct check_clause eqn:passed; [|easy]. exact (check_clause_sound _ _ _ _ _ passed).
Qed.
