(** * A thread that may enter a cut point is as the cut point's body expects
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia FMapPositive.
From Cuq Require Export Knowledge Script.
Import ListNotations.

Lemma assume_all_next_symbol (all : list term) (x : context) : next_symbol (assume_all all x) = next_symbol x.
Proof. revert x. induction all as [|fact others IH]; intros x; [reflexivity|apply (IH (assume fact x))]. Qed.

Section CutPoints.
Context {view : viewpoint}.

Definition with_values (j : cut_point) (arguments : list term) (env : valuation) : valuation :=
  fun s => eval L env (with_arguments j arguments (Var s)).

Lemma eval_with_arguments (j : cut_point) (arguments : list term) (env : valuation) (t : term) :
  eval L env (with_arguments j arguments t) = eval L (with_values j arguments env) t.
Proof. now apply eval_substitute. Qed.

(** [j] was declared in the context [x], which [origin] made right about the thread of that time. *)
Context {j : cut_point} {x : context} {origin : valuation} {old_rest : block} {old_held : PositiveMap.t Z} {old_ghost :
    slot -> Z}.
Hypothesis scoped : well_scoped j x = true.
Hypothesis declared : forall env, agree (next_symbol x) origin env -> fits env x old_rest old_held old_ghost.

Theorem enter_exactly {arguments : list term} {whys : list evidence} {env : valuation} {y : context}
                    {rest : block} {held : PositiveMap.t Z} {ghost : slot -> Z} :
  may_enter c j (kept_by j x) arguments whys y = true -> agree (next_symbol x) origin env ->
  fits env y rest held ghost ->
  knows (fun other => agree (next_symbol x) origin other /\ agree (symbol_limit j) (with_values j arguments env) other)
        (inside k j x) rest held ghost.
Proof.
  intros [[at_start unchanged]%andb_prop proved]%andb_prop inherited fitting.
  apply andb_prop in scoped as [unused%Pos.leb_le closed]. rewrite forallb_forall in closed, unchanged.
  destruct (entered y) as [index|] eqn:just_entered; [|discriminate]. apply Nat.eqb_eq in at_start as ->.
  rewrite (fits_entered fitting _ just_entered) in *.
  assert (goals : forall t, _ -> holds L env t)
    by exact (fun t listed => goal_in_holds fitting t (discharged_sound is_allowed _ _ proved _ (in_map _ _ _ listed))).
  unfold knows, inside. rewrite assume_all_next_symbol. exists (with_values j arguments env). intros other agreeing.
  cbn [with_next_symbol next_symbol] in agreeing.
  assert (limit : (first_symbol j <= symbol_limit j)%positive) by (apply Pos2Z.pos_le_pos; unfold symbol_limit; lia).
  assert (still : agree (next_symbol x) origin other).
  { intros s old. rewrite <- agreeing, inherited by lia. unfold with_values, with_arguments, is_parameter.
    cbn [substitute].
    destruct (Pos.leb_spec (first_symbol j) s); [lia|reflexivity]. }
  assert (instantiated : forall t, In t (map snd (binds j) ++ invariants j) ->
           eval L env (with_arguments j arguments t) = eval L other t).
  { intros t listed. rewrite eval_with_arguments. apply (eval_agree _ _ _ _ _ (closed t listed)). intros s.
    unfold is_parameter. rewrite orb_true_iff, andb_true_iff, !Pos.ltb_lt. intros low. apply agreeing. lia. }
  split; [now split|]. apply fits_assume_all.
  - apply fits_with_next_symbol.
    eapply fits_with_slots; [apply (fits_with_todo (declared _ still)); congruence|apply fitting|].
    intros s t [bound|kept]%in_app_or.
    + rewrite <- instantiated by apply in_or_app, or_introl, (in_map snd _ _ bound).
      pose proof (goals _ (in_or_app _ _ _ (or_introl (in_map _ _ _ bound)))) as equal. cbn [fst snd] in equal.
      destruct (lookup (slots y) s) as [now|] eqn:found; [|now contradiction equal].
      apply holds_Equal in equal as <-. exact (lookup_right (fits_slots fitting) _ _ found).
    + specialize (unchanged _ kept). cbn [fst snd] in unchanged.
      destruct (lookup (slots y) s) as [now|] eqn:found; [|discriminate].
      apply term_eqb_eq in unchanged as ->. apply filter_In in kept as [listed _].
      now rewrite <- (lookup_right (fits_slots fitting) _ _ found), (fits_slots (declared _ still) _ _ listed),
                  (fits_slots (declared _ inherited) _ _ listed).
  - apply Forall_forall. intros t listed. unfold holds. rewrite <- instantiated by auto using in_or_app.
    apply goals, in_or_app, or_intror, in_map, listed.
Qed.

Corollary enter_right {arguments : list term} {whys : list evidence} {env : valuation} {y : context}
                      {rest : block} {held : PositiveMap.t Z} {ghost : slot -> Z} :
  may_enter c j (kept_by j x) arguments whys y = true -> agree (next_symbol x) origin env ->
  fits env y rest held ghost -> knows (agree (next_symbol x) origin) (inside k j x) rest held ghost.
Proof. intros enters inherited fitting. now apply (knows_reframe (enter_exactly enters inherited fitting)). Qed.
End CutPoints.
